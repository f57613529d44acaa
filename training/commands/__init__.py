"""The commands of `fissura-train`. Each imports what it needs when it runs, so help is instant."""
