"""The HTTP API: a blueprint for each group of pages."""

from overflight_dashboard.web.api import (
    account,
    images,
    jobs,
    labels,
    models,
    people,
    projects,
    results,
    uploads,
    workers,
)

BLUEPRINTS = [
    module.routes.blueprint
    for module in (account, people, projects, uploads, images, labels, jobs, results, models, workers)
]
