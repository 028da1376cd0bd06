"""The estimators, in scikit-learn's protocol."""
