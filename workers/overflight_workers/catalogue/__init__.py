"""What a workspace keeps for the dashboard: accounts, projects, imagery, labels, models and the results of jobs."""
