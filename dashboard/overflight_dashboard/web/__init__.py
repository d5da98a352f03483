"""The dashboard: a Flask app whose pages, built from `dashboard/browser`, do all their work through the HTTP API."""
