"""HTTP: routes, schemas, errors and metrics. The work itself is `app.service`'s."""
