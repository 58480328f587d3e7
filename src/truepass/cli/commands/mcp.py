import click

from truepass.core.errors import TruepassError


@click.command()
def mcp() -> int:
    """Serve the commands that judge to a coding agent.

    Speaks the Model Context Protocol on standard input and output.
    """
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise TruepassError(
            "this needs the MCP SDK, which is not installed",
            "install truepass with its `mcp` extra, or with `all`",
        )
    from truepass.mcp import server

    server.run("stdio")
    return 0
