"""Looking after a site: checking it, measuring it, cleaning it, and backing it up."""
