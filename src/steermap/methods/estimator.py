"""scikit-learn's base classes, with types.

scikit-learn ships no types, and mypy lets a dataclass with an untyped base take any argument. So
type checkers are shown the inherited methods instead, and then catch a mistyped parameter.
"""

from typing import TYPE_CHECKING, Any, Literal, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from steermap.validation.matrix import Array

if TYPE_CHECKING:

    class Transformer:
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **params: Any) -> Self: ...
        def set_output(
            self, *, transform: Literal["default", "pandas", "polars"] | None = None
        ) -> Self: ...
        def get_feature_names_out(self, input_features: Any = None) -> Array: ...
        def set_fit_request(self, **requests: bool | str | None) -> Self: ...
        def get_metadata_routing(self) -> Any: ...
        def __getstate__(self) -> dict[str, Any]: ...
        def __sklearn_tags__(self) -> Any: ...

else:

    class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
        pass
