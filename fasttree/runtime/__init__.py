"""What any job needs: threads, memory limits, progress bars, files and checks of parameters."""
