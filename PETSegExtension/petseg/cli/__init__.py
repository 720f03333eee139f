"""The `petseg` command. Each command imports its workflow when it runs, so that help is instant."""
