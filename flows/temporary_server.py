"""A companion that serves Prefect's API on loopback for one run, and prints its port.

It takes half the time of the server that Prefect would start: its database is new and thrown away,
so the tables are created without a hundred migrations, and no background service runs. Runs that
start together share nothing, and nothing is written to the home folder.
"""

import asyncio
import gc
import os
import socket
import sys
import threading

from gdm.flows import companion


async def serve() -> None:
    import uvicorn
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

    app = Starlette(routes=[Mount("/api", create_api_app())])
    listener = socket.create_server(("127.0.0.1", 0))
    gc.freeze()
    gc.enable()
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(app, lifespan="off", log_level="error")
    await uvicorn.Server(config).serve([listener])


def leave_with_driver() -> None:
    companion.wait_for_hangup()
    companion.leave()


if __name__ == "__main__":
    threading.Thread(target=leave_with_driver, daemon=True).start()
    gc.disable()  # Imports make no garbage, and looking for it takes a fifth of their time.
    os.environ["PREFECT_HOME"] = sys.argv[1]
    os.chdir(sys.argv[1])  # Away from the user's prefect.toml and .env.
    asyncio.run(serve())
