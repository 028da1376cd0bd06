"""Exact SHAP values of any ensemble, and their plots."""
