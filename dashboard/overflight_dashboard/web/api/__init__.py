"""The HTTP API: a blueprint for each group of pages."""

from overflight_dashboard.web.api import (
    account,
    edits,
    images,
    jobs,
    labeling,
    labels,
    models,
    people,
    projects,
    results,
    team,
    uploads,
    workers,
)

BLUEPRINTS = [
    module.routes.blueprint
    for module in (
        account,
        people,
        projects,
        uploads,
        images,
        labels,
        labeling,
        edits,
        team,
        jobs,
        results,
        models,
        workers,
    )
]
