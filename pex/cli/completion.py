"""`pex completion`: prints the script with which a shell completes pex's commands."""

import click
from click.shell_completion import get_completion_class

from pex.cli.options import COMPLETION_VARIABLE
from pex.cli.output import print_data


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def command(shell: str) -> None:
    """Print a shell's completion script.

    Tab then completes commands, options, definitions, sessions and collections.

    \b
    Examples:
      eval "$(pex completion bash)"                                 in ~/.bashrc
      eval "$(pex completion zsh)"                                  in ~/.zshrc, after compinit
      pex completion fish > ~/.config/fish/completions/pex.fish
    """
    root = click.get_current_context().find_root()
    completion = get_completion_class(shell)
    assert completion is not None
    name = "pexplore" if root.info_name == "pexplore" else "pex"
    print_data([completion(root.command, {}, name, COMPLETION_VARIABLE).source(), "\n"])
