from argparse import ArgumentParser, Namespace

from objectives.wording import counted
from search.text import one_line
from spaces.loading import built_in, load_spaces
from spaces.space import Space


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a built-in space, or a file of your own")


def main(arguments: Namespace) -> None:
    if arguments.name is None:
        for name, spaces in built_in().items():
            print(f"{name:15}{spaces[0].family.name if len(spaces) == 1 else 'every family':14}{_size(spaces)}")
        return
    for space in load_spaces([arguments.name]):
        print(one_line(f"{space.name}: {space.family.name}, {_size([space])}"))
        for name, values in space.params.items():
            print(one_line(f"  {name:22} {values}"))
        if space.params and (unset := [name for name in space.family.parameters if name not in space.params]):
            print(one_line(f"At the library's defaults: {', '.join(unset)}"))


def _size(spaces: list[Space]) -> str:
    is_grid = all(space.is_grid for space in spaces)
    return counted(int(sum(space.size for space in spaces)), "candidate") if is_grid else "ranges"
