"""Saving and loading estimators, and the records of the models that only learners know."""
