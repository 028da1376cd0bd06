"""What several test modules share: cases, checks, and slow, obvious versions."""
