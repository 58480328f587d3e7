import click

from truepass.core.extras import require_extra


@click.command()
def mcp() -> int:
    """Serve the checks to a coding agent.

    Its tools are audit, mutate, doubt, locate and check_invariants. It speaks the Model Context
    Protocol on standard input and output.
    """
    require_extra("mcp", "the server")
    from truepass.mcp import server

    server.run("stdio")
    return 0
