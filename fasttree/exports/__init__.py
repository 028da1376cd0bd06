"""Models as SQL, ONNX and scikit-learn estimators. docs/exports.md says what each can express."""
