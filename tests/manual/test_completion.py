"""Completion, as someone who presses Tab in each shell gets it."""

import os
import shlex
import subprocess

import pexpect
import pytest

from built import BUILD, commands, completions, flags, run

SHARE = BUILD / "share"
ZSH = "autoload -U compinit; compinit -uD; bindkey -e"
SETUPS = {
    "bash": ("bash --norc", f"source {shlex.quote(f'{SHARE}/bash-completion/completions/ommat')}"),
    "zsh": ("zsh -f", f"fpath+=({shlex.quote(f'{SHARE}/zsh/site-functions')}); {ZSH}"),
    "zsh-sourced": ("zsh -f", f"{ZSH}; source <(ommat --completion zsh)"),
}
# What is typed, and the last word after Tab.
CASES = [
    ("ommat cla", "classify"),
    ("ommat da", "data"),
    ("ommat data ins", "inspect"),
    ("ommat help quan", "quantize"),
    ("ommat help data pre", "preview"),
    ("ommat --vers", "--version"),
    ("ommat --completion z", "zsh"),
    ("ommat train --optim", "--optimizer"),
    ("ommat train --optimizer s", "sgd"),
    ("ommat train --optimizer=s", "--optimizer=sgd"),
    ("ommat train --lr=0.1 --resume --device v", "vulkan"),
    ("ommat verify --precision b", "bf16"),
    ("ommat data pack x --format tf", "tfrecord"),
    ("ommat bench resnet15", "resnet152"),
    ("ommat train --model resnet3", "resnet34"),
    ("ommat classify resnet3", "resnet3"),
    ("ommat classify model a", "a photo.jpg"),
    ("ommat classify model a\\ p", "a photo.jpg"),
    ("ommat classify model '$", "$(touch run).jpg"),
    ("ommat classify model --top a", "a"),
    ("ommat train --data pho", "photos/"),
    ("ommat train --data=pho", "--data=photos/"),
    ("ommat eval model --data photos/c", "photos/cats/"),
    ("ommat eval --device vulkan:0 pho", "photos/"),
    ("ommat eval --device=vulkan:0 pho", "photos/"),
    ("ommat eval --labels a=b::c@d pho", "photos/"),
    ("ommat eval --device vulkan:0 model --dat", "--data"),
    ("ommat bench --device vulkan:0 resnet15", "resnet152"),
    ("ommat bench --device vulkan:resnet15", "vulkan:resnet15"),
    ("ommat nonsense a", "a"),
    ("~/bin/ommat cla", "classify"),
]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """The folder and the environment of a shell."""
    home = tmp_path_factory.mktemp("home")
    (home / "photos/cats").mkdir(parents=True)
    (home / "a photo.jpg").touch()
    (home / "$(touch run).jpg").touch()
    (home / "bin").symlink_to(BUILD)
    path = f"{BUILD}:{os.environ['PATH']}"
    yield {"cwd": home, "env": {"PATH": path, "HOME": str(home), "TERM": "dumb", "PS1": "ready>"}}
    assert not (home / "run").exists()


@pytest.fixture(scope="module", params=SETUPS)
def shell(request, place):
    program, setup = SETUPS[request.param]
    with pexpect.spawn(program, encoding="utf-8", dimensions=(24, 400), **place) as child:
        child.delaybeforesend = None
        for line in setup, """last() { for word; do :; done; printf '<<%s>>\\n' "$word"; }""":
            child.expect_exact("ready>")
            child.sendline(line)
        yield child


@pytest.mark.parametrize(("typed", "word"), CASES)
def test_tab_in_bash_and_zsh(shell, typed, word):
    shell.expect_exact("ready>")
    shell.send(f"{typed}\t\x01last \r")  # Ctrl-A goes to the start of the line.
    shell.expect(r"<<(.*)>>\r\n")
    assert shell.match[1].removesuffix("/") == word.removesuffix("/")  # zsh takes its slash back.


def test_tab_in_fish(place):
    script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo END; end"
    source = SHARE / "fish/vendor_completions.d/ommat.fish"
    output = run("fish", "--no-config", "-c", script, source, *dict(CASES), **place)
    for (typed, word), lines in zip(CASES, output.split("END\n")[:-1], strict=True):
        offered = [line.split("\t")[0] for line in lines.splitlines()]
        assert offered == ([] if typed.endswith(f" {word}") else [word]), typed


def test_every_command_and_flag_is_offered():
    assert set(completions("")) == {name.split()[0] for name in commands()} | {"help"}
    for command in commands():
        assert completions(*command.split(), "-") == list(flags(command))


def test_flags_are_offered_where_no_operand_fits():
    assert "--epochs" in completions("train", "")
    assert "--data" in completions("eval", "--batch", "4", "model", "")
    assert completions("classify", "--", "-") == []


@pytest.mark.parametrize("words", [[], ["csh"], ["bash", "zsh"]])
def test_an_unknown_shell_is_wrong_usage(words):
    done = subprocess.run([BUILD / "ommat", "--completion", *words], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "bash, zsh, fish" in done.stderr
