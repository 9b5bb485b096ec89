"""The steps that turned a table into a model's matrix, stored to be replayed on new rows."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from steermap.preprocessing.components import component_names
from steermap.preprocessing.count_signs import are_logged
from steermap.preprocessing.counts import ABSENT_GENES
from steermap.preprocessing.names import by_name, in_wanted_order, report_absent, require_all
from steermap.preprocessing.scaling import scaled
from steermap.preprocessing.steps import Steps
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.progress import stage
from steermap.runtime.wording import counted
from steermap.tables.columns.features import (
    feature_matrix,
    feature_names,
    find_missing,
    missing_values_error,
)
from steermap.tables.columns.numbers import as_text
from steermap.tables.columns.study import file_column, study_frame
from steermap.tables.cytometry_files import adapted_to, renamed_markers
from steermap.tables.embedders import EmbedderRecord
from steermap.tables.ids import ids_in_files
from steermap.tables.options import STUDY_ROLES, ReadOptions
from steermap.tables.table import Table, find_column, match_column, positional_name, select_columns
from steermap.validation.matrix import Array, Matrix, stacked_rows, to_dense
from steermap.validation.stored import StoredMatrix

STORED_COMPONENTS = "X_pca"
_CELL_NAMES = ("barcode", "obs_names")  # The ids of a 10x folder, and of an AnnData file.
_VALUES_PER_BLOCK = 1 << 24
_NEW_ROWS = "new rows"  # The sample of rows that come from no file.


@dataclass(kw_only=True)
class Preparation:
    """Which columns are features, and what is done to them. Model files store this."""

    # The source columns in the matrix's order, and the width of those that hold a vector.
    features: list[str]
    vector_widths: dict[str, int] = field(default_factory=dict)
    # What made the vectors, if the one feature is a column of texts.
    embedder: EmbedderRecord | None = None
    # The columns of categories, which follow those in the matrix.
    categorical: list[str] = field(default_factory=list)
    # Every column of the training table, and whether the file itself named them.
    columns: list[str] = field(default_factory=list)
    named: bool = True
    id: str | None = None
    label: str | None = None
    target: str | None = None
    color: str | None = None
    text: str | None = None
    # The columns that lay out a study. They may be those of a table of samples.
    sample: str | None = None
    batch: list[str] = field(default_factory=list)
    condition: str | None = None
    block: str | None = None
    split: str | None = None
    # Whether each id starts with the name of its file.
    ids_name_files: bool = False
    # The columns that stay out of every result, those of new rows too.
    excluded: list[str] = field(default_factory=list)
    # One value per numeric feature.
    fill: list[float] | None = None
    # One value per column that the recipe returns. A scaled value is (x - center) / scale.
    center: list[float] | None = None
    scale: list[float] | None = None
    dtype: str = "float64"
    steps: Steps = field(default_factory=Steps)
    # For an AnnData file's stored components, the record of their axes.
    axes: dict[str, Any] | None = None
    # How to read a new file: pass it to `read_batches`, with that file's own options replaced.
    options: ReadOptions = field(default_factory=ReadOptions)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values. Only those under "steps" may be arrays."""
        plain = replace(self, steps=Steps(), options=replace(self.options, embedder=None))
        return asdict(plain) | {"steps": self.steps.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Preparation":
        try:
            steps = Steps.from_dict(saved["steps"])
            # Only the user may name an embedder to fetch.
            options = ReadOptions(**saved["options"] | {"embedder": None})
            embedder = EmbedderRecord(**saved["embedder"]) if saved.get("embedder") else None
            return cls(**{**saved, "steps": steps, "options": options, "embedder": embedder})
        except (KeyError, TypeError) as error:
            raise ValueError(f"the model's record of its columns is damaged: {error}") from error

    @property
    def feature_names(self) -> list[str]:
        """The names of the numeric features, by which those of new rows are matched."""
        return feature_names(self.features, self.vector_widths)

    @property
    def shown_feature_names(self) -> list[str]:
        """`feature_names`, but with stored principal components called PC1, PC2 and so on."""
        if self.options.use_rep != STORED_COMPONENTS:
            return self.feature_names
        names = enumerate(component_names(len(self.columns)))
        shown = {positional_name(position): name for position, name in names}
        return [shown.get(name, name) for name in self.feature_names]

    @property
    def matrix_names(self) -> list[str]:
        """The names of the columns that the model sees."""
        counts, categories = self.steps.counts, self.steps.categories
        if self.steps.components is not None:
            return component_names(len(self.steps.components.axes))
        numeric = self.shown_feature_names if counts is None else counts.get_feature_names_out()
        return [*numeric, *([] if categories is None else categories.get_feature_names_out())]

    def matrix(self, table: Table | pl.DataFrame) -> Matrix:
        """Return the model's matrix for new rows. The result does not depend on the batching."""
        table = table if isinstance(table, Table) else Table(table)
        if isinstance(table.matrix, StoredMatrix):
            return self._in_blocks(table, table.matrix)
        matrix = self._numbers(table) if self.features else np.empty((table.n_rows, 0), self.dtype)
        if self.categorical:
            matrix = self.steps.with_categories(matrix, self._categories(table), self.dtype)
        return self.steps.reduced(matrix, self.dtype)

    def _in_blocks(self, table: Table, stored: StoredMatrix) -> Matrix:
        parts = []
        with stage("Reading and reducing the matrix", by_tasks=False) as reading:
            for rows in stored.blocks(_VALUES_PER_BLOCK):
                block = replace(table.take(rows), first_row=table.first_row + rows.start)
                parts.append(self.matrix(block.loaded()))
                reading.done = rows.start / table.n_rows
        return stacked_rows(parts)

    def logged_genes(self, table: Table) -> Matrix:
        """Return new cells as the counts recipe has them before its components."""
        assert self.steps.counts is not None
        raw, absent = self._raw(table)
        counts = self.imputed(raw, find_missing(raw, self.feature_names, table.first_row))
        return self.steps.counts._kept_genes(counts, absent)

    def imputed(self, raw: Matrix, missing: Array | None) -> Matrix:
        """`missing` is the mask from `find_missing`. `raw` is not modified."""
        if missing is None:
            return raw
        return np.where(
            missing, np.array(self.fill, self.dtype), raw.astype(self.dtype, copy=False)
        )

    def scaled(self, matrix: Matrix) -> Matrix:
        matrix = matrix.astype(self.dtype, copy=False)
        return matrix if self.scale is None else scaled(matrix, self.center, self.scale)

    def ids(self, table: Table | pl.DataFrame) -> pl.Series:
        """Return the ids of new rows as text, or their row numbers if there is no id column."""
        table = table if isinstance(table, Table) else Table(table)
        name = self._sources(table).get(self.id) if self.id else None
        if name is None and self.id in _CELL_NAMES:
            name = next((name for name in _CELL_NAMES if name in table.frame), None)
        if self.options.id is not None:
            name = find_column(self.options.id, table.frame.columns, "id")
        may_repeat = table.is_one_of_several and (name is None or name in _CELL_NAMES)
        if table.origin.width and (self.ids_name_files or may_repeat):
            return ids_in_files(table.origin, table.frame[name] if name else None)
        return row_ids(table, name)

    def study(self, table: Table | pl.DataFrame, prefix: str = "new") -> pl.DataFrame:
        """Return what `Dataset.study` holds, for new rows. It is empty if there is nothing to say.

        Rows without the model's batch column are a new batch for each sample, or else each file.
        Its name starts with `prefix`.
        """
        table = table if isinstance(table, Table) else Table(table)
        known = table.frame.to_dict() | table.of_samples.to_dict()
        if table.matrix is None and not (self.named and table.named):
            known |= {own: table.frame[name] for own, name in self._sources(table).items()}
        own = {role: getattr(self, role) for role in STUDY_ROLES}
        columns = {}
        for role, typed in (ReadOptions(**own).study_roles | self.options.study_roles).items():
            is_own = getattr(self.options, role) in (own[role], None, [])
            names = select_columns(
                typed, list(known), role, table.frame.columns, required=not is_own
            )
            if names and (len(names) == len(typed) or not is_own):
                columns[role] = [known[name] for name in names]
        files = table.origin.get_column("file", default=None)
        files = pl.repeat(_NEW_ROWS, table.n_rows, eager=True) if files is None else files
        if "sample" not in columns and (self.sample or table.is_one_of_several):
            columns["sample"] = [known.get(file_column(table) or "", files)]
        if self.batch and "batch" not in columns:
            samples = columns.get("sample", [files])[0]
            # A sample called 1 must not pass for the model's batch 1.
            is_sample = self.batch == [self.sample]
            columns["batch"] = [samples if is_sample else f"{prefix}: " + as_text(samples)]
        ordered = {role: columns[role] for role in STUDY_ROLES if role in columns}
        return study_frame(ordered, table.decimal, complete=False)

    def _numbers(self, table: Table) -> Matrix:
        if self.axes and table.axes:
            table.axes.require_same(self.axes, table.representation)
        raw, absent = self._raw(table)
        missing = find_missing(raw, self.feature_names, table.first_row)
        if missing is not None:
            if not self._can_impute:
                can_impute = self.fill is not None
                raise missing_values_error(missing, self.feature_names, table.first_row, can_impute)
            warn("missing values are filled with the medians of the training data")
        matrix = self.imputed(raw, missing)
        if self.steps.counts is not None:
            if self.steps.whole_counts and are_logged(raw):
                raise ValueError(
                    "the model was fitted on raw counts, but the new rows are small fractions, as "
                    f"after a logarithm. Give their raw counts; {argument('use_rep')} can name "
                    "the raw or a layer of an AnnData file."
                )
            matrix = self.steps.counts._scores(matrix, absent)
        elif self.steps.cytometry is not None:
            recipe = adapted_to(self.steps.cytometry, table, to_dense(raw), self.options)
            matrix = np.asarray(recipe.transform(to_dense(matrix, self.dtype)))
        return self.scaled(matrix)

    def _categories(self, table: Table) -> pl.DataFrame:
        sources = self._sources(table)
        require_all(self.categorical, sources, table.frame.columns)
        return pl.DataFrame([table.frame[sources[name]].alias(name) for name in self.categorical])

    @property
    def _can_impute(self) -> bool:
        return self.fill is not None and self.options.missing != "error"

    def _absent(self, wanted: list[str], sources: dict[str, str], names: list[str]) -> list[int]:
        """Return the positions of the features that new rows lack. Only counts may lack any."""
        if self.steps.counts is not None and not self.vector_widths:
            report_absent(wanted, sources, names, "gene", ABSENT_GENES)
        else:
            require_all(wanted, sources, names)
        return [position for position, name in enumerate(wanted) if name not in sources]

    def _sources(self, table: Table) -> dict[str, str]:
        """Map each training column that the new table's frame has to its name there."""
        names, others = table.frame.columns, [*self.categorical, *filter(None, [self.id])]
        if table.matrix is not None:
            return by_name(others, names)
        if self.named and table.named:
            sources = by_name([*self.features, *self.columns, *others], names)
            if self.steps.cytometry is not None:
                sources |= renamed_markers(self.features, self.columns, table)
            return sources
        needed = {*self.features, *self.categorical}
        targets = self.label, self.target, self.color
        unlabelled = [name for name in self.columns if name not in targets]
        alone = [name for name in self.columns if name in needed]
        for layout in self.columns, unlabelled, alone if self.categorical else self.features:
            if len(layout) == len(names) and needed <= set(layout):
                return dict(zip(layout, names, strict=True))
        raise ValueError(
            f"the table has {counted(len(names), 'column')}, and without a header on both sides "
            f"they are matched by position. Give the model's {len(needed):,} feature "
            "columns alone, or the columns of the training file, in their order."
        )

    def _raw(self, table: Table) -> tuple[Matrix, list[int]]:
        """Return the features of new rows, and the positions of those that they lack."""
        if table.matrix is not None:
            return self._from_array(table)
        if self.embedder is None:
            return self._from_frame(table)
        (width,) = self.vector_widths.values()
        given = self.options.embedder if table.embedder is None else table.embedder
        return self.embedder.vectors(self._texts(table), given, width), []

    def _texts(self, table: Table) -> pl.Series:
        """The model's own column, unless `embed` names another, or the table has only one."""
        names, typed = table.frame.columns, self.options.embed or self.features[0]
        if typed == self.features[0] and not match_column(typed, names):
            if len(names) == 1 and table.frame.dtypes[0] == pl.String:
                return table.frame.to_series()
            typed = self._sources(table).get(typed, typed)
        return table.frame[find_column(typed, names, "embed")]

    def _from_frame(self, table: Table) -> tuple[Array, list[int]]:
        sources = self._sources(table)
        absent = self._absent(self.features, sources, table.frame.columns)
        present = [name for name in self.features if name in sources]
        columns = [table.frame[sources[name]].alias(name) for name in present]
        decimal = table.decimal or self.options.usual_decimal
        matrix = feature_matrix(columns, self.vector_widths, decimal, table.first_row)
        if absent:
            matrix = in_wanted_order(matrix, present, self.features, by_name(present, present))
        return matrix, absent

    def _from_array(self, table: Table) -> tuple[Matrix, list[int]]:
        matrix: Matrix = table.matrix
        wanted, names = self.feature_names, table.matrix_names
        if not (names and self.named):  # An array laid out as the training one was.
            whole = matrix.shape[1] == len(self.columns) and set(wanted) <= set(self.columns)
            names = self.columns if whole else None
        if names is not None and names != wanted:
            sources = by_name(wanted, names)
            absent = self._absent(wanted, sources, names)
            return in_wanted_order(matrix, names, wanted, sources), absent
        if matrix.shape[1] != len(wanted):
            raise ValueError(
                f"the array has {counted(matrix.shape[1], 'column')}, but the model was fitted on "
                f"{len(wanted):,}. Give the same features, in the same order."
            )
        return matrix, []


def row_ids(table: Table, name: str | None) -> pl.Series:
    if name is None:
        rows = np.arange(table.first_row, table.first_row + table.n_rows)
        rows = rows if table.sampled_rows is None else table.sampled_rows[rows]
        return pl.Series("id", rows).cast(pl.String)
    return as_text(table.frame[name]).str.strip_chars().alias("id")
