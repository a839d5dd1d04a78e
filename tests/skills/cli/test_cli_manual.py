"""Help texts, from the real libraries where the tests have them."""

import argparse
import subprocess

import click
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from invocations import inputs, manual, values
from invocations.values import Role

DOCOPT = """Fleet.

Usage:
  fleet ship new <name>...
  fleet ship move <file> <n> [--speed=<kn>]
  fleet mine (set|remove) <file>
  fleet --version

Options:
  --speed=<kn>  Speed in knots [default: 10].
"""
COBRA = """Usage:
  tool [command]

Available Commands:
  build, b    Build it, and
              then
  help        Help about any command
  clean       Remove it

Flags:
  -o, --output string   Where to write
      --color <WHEN>    [possible values: auto, never]
"""


def options(page):
    return {each.name: each for each in page.options}


def test_argparse():
    parser = argparse.ArgumentParser("tool")
    commands = parser.add_subparsers(metavar="COMMAND")
    command = commands.add_parser("cut", help="keep some columns")
    commands.add_parser("join-all", help="join")
    command.add_argument("-c", "--columns", required=True)
    command.add_argument("--mode", choices=["fast", "exact"])
    command.add_argument(
        "--range", nargs=2, help="from and to, as with the long and otherwise useless --columns"
    )
    command.add_argument("-q", action="store_true")
    command.add_argument("table", help="the file to read")
    page = manual.read(command.format_help(), ("cut",))

    assert manual.read(parser.format_help()).subcommands == ("cut", "join-all")
    assert list(options(page)) == ["--help", "--columns", "--mode", "--range", "-q"]
    assert [each.name for each in page.options if each.required] == ["--columns"]
    assert options(page)["--mode"].choices == ("fast", "exact")
    assert options(page)["--range"].count == 2
    assert [(each.name, values.role(each)) for each in page.operands] == [("table", Role.FILE)]


def test_click():
    tool = click.Group("tool")

    @tool.command()
    @click.argument("source")
    @click.option("--level", type=click.Choice(["low", "high"]), required=True)
    @click.option("--fast/--slow")
    @click.option("-w", "--width", type=int)
    def pack(**_):
        """Pack a file."""

    page = manual.read(CliRunner().invoke(tool, ["pack", "--help"]).output, ("pack",))

    assert manual.read(CliRunner().invoke(tool, ["--help"]).output).subcommands == ("pack",)
    assert (options(page)["--level"].choices, options(page)["--level"].required) == (("low", "high"), True)
    assert options(page)["--fast"].value == ""
    assert values.role(options(page)["--width"]) is Role.NUMBER
    assert [each.name for each in page.operands] == ["SOURCE"]


def test_gnu():
    page = manual.read(subprocess.check_output(["sort", "--help"], text=True, env={"LC_ALL": "C"}))

    assert not page.subcommands
    assert [each.name for each in page.operands] == ["FILE"]
    assert options(page)["--output"].joined
    assert values.role(options(page)["--output"]) is Role.OUTPUT
    assert options(page)["--reverse"].value == ""


def test_docopt():
    move = manual.read(DOCOPT, ("ship", "move"))

    assert manual.read(DOCOPT).subcommands == ("ship", "mine")
    assert manual.read(DOCOPT, ("mine",)).subcommands == ("set", "remove")
    assert [each.name for each in move.operands] == ["file", "n"]
    assert values.role(options(move)["--speed"]) is Role.NUMBER


def test_gos_flag_package():
    page = manual.read("usage: tidy [flags] [path ...]\n  -width int\n    \tcolumns\n  -s\tsimplify\n")

    assert [each.name for each in page.operands] == ["path"]
    assert {each.name: each.value for each in page.options} == {"-width": "int", "-s": ""}


def test_cobra_and_clap():
    page = manual.read(COBRA)

    assert page.subcommands == ("build", "clean")
    assert options(page)["--color"].choices == ("auto", "never")


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("yaml2json", "", b"items:"),
        ("tool", "Checks XML files.", b"<items>"),
        ("tool", "For example:\n  who,age\n  Ada,36\n", b"who,age\nAda,36\n"),
        ("tool", "A CSV file with the columns day, name and total", b"day,name,total\n2024-02-29,alpha,1\n"),
    ],
)
def test_the_first_input_is_what_the_help_suggests(name, text, start):
    assert inputs.ordinary(inputs.suggested(name, text, [])[0]).data().startswith(start)


@given(
    st.lists(
        st.sampled_from([*"[]<>(){}|=,.-: \n/", "usage: x ", "  ", "--a", "-b", "FILE", "go", "Commands:"])
    )
)
def test_any_help_can_be_read(pieces):
    page = manual.read("".join(pieces))

    assert all(values.candidates(each) for each in (*page.options, *page.operands))
