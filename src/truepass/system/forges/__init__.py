"""GitHub and Gitea: reading files and reviews, opening draft pull requests, and commenting."""
