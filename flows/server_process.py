"""A companion that serves Prefect's API on loopback, and prints its port when it is ready."""

import asyncio
import gc
import os
import socket
import sys
from typing import Any

from gdm.flows import companion

USUAL_PORT = 4200


async def serve_one_run() -> None:
    """Serve a database that is new and will be thrown away.

    This is much quicker than the temporary server that Prefect would start: the tables are created
    without a hundred migrations, and no background service runs. Runs that start together share
    nothing, and nothing is written to the home folder.
    """
    from prefect.server.api.server import create_api_app
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable
    from starlette.applications import Starlette
    from starlette.routing import Mount

    database = provide_database_interface()
    engine = await database.engine()
    async with engine.begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:  # The others only speed up searches in a long history.
                    await connection.execute(CreateIndex(index, if_not_exists=True))
    await _serve(Starlette(routes=[Mount("/api", create_api_app())]), port=0)


async def serve_with_history() -> None:
    """Serve all of Prefect: its scheduler, its UI and a database that lasts."""
    os.environ["PREFECT_UI_API_URL"] = "/api"
    os.environ["PREFECT_UI_STATIC_DIRECTORY"] = "ui"  # The default is inside the installation.
    os.environ["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
    os.environ["PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS"] = "2"
    from prefect.server.api.server import create_app

    app = create_app()
    async with app.router.lifespan_context(app):
        await _serve(app, USUAL_PORT)


async def _serve(app: Any, port: int) -> None:
    import uvicorn

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    gc.freeze()
    gc.enable()
    print(listener.getsockname()[1], flush=True)
    await uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error")).serve([listener])


if __name__ == "__main__":
    companion.leave_with_driver()
    gc.disable()  # Imports make little garbage, and looking for it slows them down.
    scratch, *history = sys.argv[1:]
    os.environ["PREFECT_HOME"] = history[0] if history else scratch
    os.chdir(scratch)  # Away from the user's prefect.toml and .env.
    asyncio.run(serve_with_history() if history else serve_one_run())
