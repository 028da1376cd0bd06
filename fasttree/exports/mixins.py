"""The export methods. Each imports its target's module when it is called."""

from typing import Any


class SqlMixin:
    _fitted: Any

    def to_sql(self, dialect: str = "sqlite", output: str = "label") -> Any:
        """The model as a SQL expression over the columns' names: `x0`, `x1`, ... if they had none.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql"}
        output : {"label", "proba", "leaf"}
            "label" gives one expression, for `predict`. "proba" gives a list, one for each of
            `classes_`. "leaf" gives one for `apply`, or for a forest a list, one for each tree.

        Raises
        ------
        ValueError
            With the reason, if the dialect cannot express the model.
        """
        from fasttree.exports.sql import to_sql

        return to_sql(self._fitted(), dialect, output)


class ExportsMixin(SqlMixin):
    """For trees and forests."""

    _snapshot: Any

    def to_onnx(self) -> Any:
        """The model as an `onnx.ModelProto`, with the outputs "label" and "probabilities".

        A model of numbers and booleans takes one float64 matrix, "X". Any other takes a vector for
        each column that it tests, by name. Its metadata lists the columns, levels and classes:
        see docs/exports.md. It needs the onnx package.

        Raises
        ------
        ValueError
            With the reason, if ONNX cannot express the model.
        """
        try:
            from fasttree.exports.onnx_model import to_onnx
        except ModuleNotFoundError as error:
            raise ImportError("to_onnx needs onnx: pip install onnx") from error
        return to_onnx(self._fitted())

    def to_sklearn(self, X: Any = None) -> Any:
        """The equal scikit-learn estimator, for SHAP, Treelite or `sklearn.tree.plot_tree`.

        scikit-learn reads its input as float32. Thresholds are placed so that short decimals such
        as 4.9, and all rows of `X`, stay on their sides through that rounding.

        Parameters
        ----------
        X : table or None
            Rows that must reach the same leaves in both, such as the training rows.

        Raises
        ------
        ValueError
            With the reason, if scikit-learn cannot express the model.
        """
        from fasttree.exports.sklearn_model import to_sklearn

        return to_sklearn(self._snapshot(), X)
