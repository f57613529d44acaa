"""Starts the server, in one process or several."""

import argparse
import gc
import logging.config
import os
from copy import deepcopy
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from app.api.application import create_app
from app.service import Service
from app.settings import Settings, load_settings
from app.startup import open_catalog, open_database

_logger = logging.getLogger(__name__)


def open_service(settings: Settings) -> Service:
    """Loads the models and migrates the database, or raises StartError."""
    return Service(open_catalog(settings), open_database(settings))


def worker_app() -> FastAPI:
    """What each of several workers runs. Its settings come in the environment."""
    settings = load_settings()
    return _lasting_app(open_service(settings), settings)


def serve(_arguments: argparse.Namespace, settings: Settings) -> None:
    options: dict[str, Any] = {"host": settings.host, "port": settings.port}
    options["log_config"] = _configure_logging()
    # Opened here even for workers, so that a mistake stops the start once, with its reason.
    service = open_service(settings)
    _report(service, settings)
    if settings.workers == 1:
        uvicorn.run(_lasting_app(service, settings), workers=1, **options)
        return
    service.database.close()
    del service
    with TemporaryDirectory(prefix="fissura-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=settings.workers, **options)


def _lasting_app(service: Service, settings: Settings) -> FastAPI:
    app = create_app(service, settings.max_body_bytes)
    gc.freeze()  # Or each full collection would hold up a request to walk every module.
    return app


def _configure_logging() -> dict[str, Any]:
    config = deepcopy(LOGGING_CONFIG)
    config["loggers"]["app"] = {"handlers": ["default"], "level": "INFO"}
    logging.config.dictConfig(config)
    return config


def _report(service: Service, settings: Settings) -> None:
    _logger.info("Database: %s", service.database.engine.url)
    for model in service.catalog.models.values():
        _logger.info("Serving %s %s on %s", model.name, model.version, model.provider)
    for bundle in service.catalog.refused:
        _logger.warning("Refused %s: %s", bundle.name, bundle.reason)
    if settings.host not in ("127.0.0.1", "::1", "localhost"):
        _logger.warning("There are no keys: whoever can reach %s can post and read.", settings.host)
