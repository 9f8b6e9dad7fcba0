"""Data read once, with a specification that several fits can vary."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayeslcr.api.diagnostic_study import settled_for_tests
from bayeslcr.api.options import Options, taking
from bayeslcr.api.reading import read_study
from bayeslcr.api.results import Fit
from bayeslcr.api.running import running
from bayeslcr.api.sampled_model import SampledModel, sample_model
from bayeslcr.api.stages import Stages
from bayeslcr.api.trajectory_study import settled_for_trajectories
from bayeslcr.data.covariance import check_covariance
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.data.options.reading import Columns, Reading
from bayeslcr.errors import InputError
from bayeslcr.model.options import Modelling, Sampling
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.attachments import Attachments
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.sampling.search.class_change import ClassChange
from bayeslcr.sampling.search.search import without_predictors


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    specification: Specification
    provenance: Provenance
    attachments: Attachments = field(default_factory=Attachments)

    @staticmethod
    @taking(Options)
    def of(*columns: Any, **options: Any) -> "Study":
        """From the arguments of :func:`bayeslcr.fit` that decide its result."""
        return Study.read(Options.of(*columns, **options))

    @classmethod
    def read(cls, options: Options) -> "Study":
        """Check the options, and then read the data."""
        settings = options.given(Modelling, Sampling)
        if options.seed is None:
            settings["seed"] = int(np.random.default_rng().integers(2**32))
        if options.priors is not None:
            settings["priors"] = options.priors
        specification = Specification(**settings)
        reading = options.given(Columns, Reading, DependenceOptions)
        data, has_test_priors = reading.pop("data", None), bool(specification.priors.on_tests)
        dataset, provenance, attachments = read_study(data, reading, has_test_priors)
        if specification.covariance != "auto":
            dataset = dataset.with_covariance(specification.covariance)
            check_covariance(
                [item.type for item in dataset.codebook.items], specification.covariance
            )
        if specification.transitions != "auto":
            dataset = dataset.with_transitions(specification.transitions == "by_wave")
        if isinstance(number := specification.group_classes, int):
            dataset = _with_given_group_classes(dataset, number)
        dataset, specification = settled_for_tests(dataset, specification)
        return cls(*settled_for_trajectories(dataset, specification), provenance, attachments)

    def with_model(self, **changes: Any) -> "Study":
        return replace(self, specification=replace(self.specification, **changes))

    def with_covariance(self, covariance: str) -> "Study":
        study = replace(self, dataset=self.dataset.with_covariance(covariance))
        return study.with_model(covariance=covariance)

    def without_predictors(self) -> "Study":
        """The same respondents, even if some were excluded for a predictor."""
        specification = replace(self.specification, keep=())
        items = len(self.dataset.codebook.items)
        provenance = replace(self.provenance, missing=(self.provenance.missing or [])[:items])
        dataset = without_predictors(self.dataset)
        return replace(self, dataset=dataset, specification=specification, provenance=provenance)

    def fit(
        self,
        executor: Executor | None,
        progress: bool,
        checkpoint: Path | None = None,
        resume: bool = False,
    ) -> Fit:
        stages = Stages(self.dataset, self.specification)
        stages.check()
        is_open_ended = self.specification.draws is None and self.specification.max_sweeps is None
        with running(executor, progress, checkpoint, resume) as runner:
            stages, search, change, covariances, transitions, growth, groups = stages.settled(
                runner
            )
            found = sample_model(*stages.sampled(), runner, search, covariances)
            stages = replace(
                stages, specification=stages.with_requested_selection(found.specification)
            )
            finished = stages.completed(found.finished, runner, is_open_ended)
        choice = found.choice and replace(
            found.choice, transitions=transitions, growth=growth, groups=list(groups)
        )
        found = SampledModel(stages.specification, finished, choice)
        return replace(self, dataset=stages.dataset).answered(found, change)

    def answered(self, found: SampledModel, change: ClassChange | None = None) -> Fit:
        posterior = Analysis(
            found.specification,
            self.dataset.codebook,
            self.provenance,
            found.finished.run,
            found.finished.table,
            self.dataset,
            attachments=self.attachments,
            choice=found.choice,
            class_change=change,
        )
        return Fit(posterior)


def _with_given_group_classes(dataset: Dataset, number: int) -> Dataset:
    groups = dataset.codebook.multilevel
    if not groups:
        raise InputError(
            "group_classes= (--group-classes) needs a column of groups, in groups= (--groups)."
        )
    if number > groups.count:
        raise InputError(
            f"There are {groups.count} groups, so they cannot have {number} classes. Ask for fewer."
        )
    return dataset.with_group_classes(number)
