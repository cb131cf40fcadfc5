"""Which commands a rule's words name, and which files a command changes."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memwatchd.hooks.shell import removed_by, replaced_by, written_by
from memwatchd.memory.rules import find_flaw, words_of_command
from memwatchd.text.command_pattern import is_named, key_of_rule, keys_of
from memwatchd.text.shell import commands_in

DENIED = {
    "git tag": [
        "git tag",
        "git  tag\tv1",
        "cd . && GIT_PAGER=cat git tag v1",
        "sh -c 'git tag v2'",
        'bash -euo pipefail -lc "ls; git tag v2"',
        "sudo sh -c \"bash -c 'git tag'\"",
        "/usr/bin/git tag",
        "git -C ../other tag",
        "git -c user.name=x --no-pager tag",
        "git --git-dir=.git tag",
        "ls | git tag",
        "git tag|cat",
        "false || git tag",
        "sleep 1 & git tag",
        "ls\ngit tag",
        "git \\\n  tag",
        "sudo -u deploy git tag",
        "env -i A=1 git tag",
        "nice -n 5 nohup git tag",
        "timeout -s KILL 5 git tag",
        "time command git tag",
        "echo v1 | xargs -n 1 git tag",
        "find . -name x -exec git tag {} \\;",
        "(git tag)",
        "{ git tag; }",
        "if git tag; then ls; fi",
        "for v in 1 2; do git tag $v; done",
        "echo $(git tag)",
        'echo "last: $(git tag | tail -1)"',
        "echo `git tag`",
        "diff <(git tag) old",
        "eval 'git tag'",
        "\"git\" 'tag'",
        "\\git tag",
        "2>/dev/null git tag",
        "bash <<EOF\ngit tag\nEOF",
        "cat <<-'END TEXT'\nit's\n\tEND TEXT\ngit tag",
        "echo $'it\\'s'; git tag",
        "ls # it's\ngit tag",
        'pwsh -NoProfile -Command "git tag"',
    ],
    "npm i": ["npm i", "npm --prefix web i left-pad", "npm i -D x"],
    "npm install": ["npm i", "npm add x", "npm -g i x", "npm --registry local install", "npm -w web add x"],
    "npm install *": ["npm install left-pad"],
    "npm test": ["npm t", "npm run test", "npm run-script test"],
    "pnpm build": ["pnpm run build", "pnpm -r build", "pnpm --filter web run build"],
    "git push --force": [
        "git push origin main --force",
        "git push --force",
        "git push -f",
        "git push -uf o x",
    ],
    "git push -f": ["git push --force"],
    "git commit --no-verify": ["git commit -nm x", "git commit -m x -n", "git commit -anm'a b'"],
    "git add -A": ["git add --all"],
    "git add *": ["git add *"],
    "rm *.db": ["rm *.db", "rm a.db", "rm -f notes.txt ./data/a.db"],
    "rm -rf data/*": ["rm -rf data/*", "rm -fr data/2024"],
    "git add *.env": ["git add a.py prod.env"],
    "pip": ["pip3 list", "python -m pip list"],
    "pip install": [
        "pip3 install x",
        "python -m pip install x",
        "py -3 -m pip install x",
        "pip -q install x",
    ],
    "prisma db push": [
        "npx prisma db push",
        "npx -y prisma@latest db push",
        "pnpm prisma db push",
        "pnpm exec prisma db push",
        "pnpm --filter api exec prisma db push",
        "npm exec -- prisma db push",
        "yarn prisma db push",
        "bunx prisma db push",
    ],
    "npx prisma db push": ["pnpm prisma db push"],
    "alembic downgrade": ["uv run --with x alembic downgrade -1", "python3 -m alembic downgrade base"],
    "terraform apply": ["terraform -chdir=infra apply"],
    "make deploy": ["make ENV=prod deploy", "make -j 4 build deploy", "make -C web deploy"],
    "cargo publish": ["cargo +nightly publish"],
    "docker compose down -v": [
        "docker compose --env-file prod down -v",
        "docker compose --ansi never down --volumes",
        "docker-compose -f a.yml down -v",
    ],
    "python manage.py flush": ["python ./manage.py flush", "uv run python3 manage.py flush"],
    "tool wipe --env prod": ["tool --env=prod wipe", "tool --region eu wipe --env prod"],
    "git push origin main": ["git push -u origin main"],
    "rm -rf": ["rm -fr x", "rm -r -f x", "rm -rfv x", "rm -Rf x", "rm --recursive --force x"],
    "rm -rf data": ["rm -rf data", "rm -rf build ./data/"],
    "cat .env": ["cat a ./.env"],
    "scripts/deploy.sh": ["bash scripts/deploy.sh", "cd scripts && ./deploy.sh"],
    "sudo": ["sudo ls"],
    "python -m pytest": ["python -X dev -m pytest tests"],
    "kubectl delete -n prod": ["kubectl delete pod x -n prod", "kubectl --namespace=prod delete pod x"],
}
PASSED = {
    "git tag": [
        "",
        "git",
        "tag",
        "git commit -m 'no git tag here'",
        'git commit -m "a; git tag"',
        "git commit -m tag",
        "git checkout tag",
        "git --no-pager log tag",
        "git tags",
        "git-tag",
        "legit tag",
        "git; tag",
        "git status | grep tag",
        "echo git tag",
        "echo 'git tag'",
        "echo '$(git tag)'",
        "echo '`git tag`'",
        'echo "\\$(git tag)"',
        'echo "\\`git tag\\`"',
        'echo "a \\" ; git tag"',
        "echo a\\; git tag",
        "echo $(date) git tag",
        "# git tag",
        "ls # ; git tag",
        "grep -r 'git tag' docs",
        "man git tag",
        "which git tag",
        "command -v git tag",
        "sudo echo git tag",
        "sudo -u git tag",
        "env NOTE='git tag' ls",
        "NOTE='git tag'",
        "words=(git tag)",
        "sh -c 'echo git tag'",
        "sh -c 'echo $0' 'git tag'",
        "python -c 'git tag'",
        "cat <<EOF\ngit tag\nEOF",
        "cat <<< 'git tag'",
        "bash run.sh <<EOF\ngit tag\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever)\ngit tag\nEOF\n)\"",
        "git > tag",
        "ls git/tag",
    ],
    "npm i": ["npm info x", "pnpm i", "npm run i", "npm --silent run i"],
    "npm install": ["npm ci", "npm init", "npm run add", "npm view install", "npm -w i test", "pnpm add x"],
    "npm test": ["npm run test:unit", "npm install test", "npm run t"],
    "pnpm install": [
        "pnpm add x",
        "pnpm run install",
        "pnpm exec playwright install",
        "pnpm playwright install",
    ],
    "pnpm build": ["pnpm build:docs", "pnpm --filter build test", "pnpm exec vite build"],
    "bun test": ["bun run test"],
    "git push --force": [
        "git push --force-with-lease",
        "git push",
        "git fetch --force",
        "git push -u origin f",
        "git push -ofast",
        "git add -f x && git push",
    ],
    "git commit --no-verify": [
        "git commit -m -n",
        "git commit -mn",
        "git commit -am 'no -n here'",
        "git commit -uno",
        "git commit --no-edit",
        "git commit -- -n",
        "git log -n 1",
    ],
    "git branch -D": ["git branch -d old"],
    "git checkout main": ["git checkout -b main", "git -C checkout log main"],
    "git add *": ["git add a.py"],
    "rm *.db": ["rm a.db.bak", "rm ''", "ls a.db"],
    "rm -rf data/*": ["rm -rf build", "rm data/a"],
    "git add *.env": ["git diff prod.env"],
    "git add .": ["git add ./a.py", "git add .gitignore"],
    "pip install": ["uv pip install x", "pipx install x", "pip3 list", "python -m pip show install"],
    "python": ["python3 a.py", "uv run python a.py"],
    "rm": ["pnpm rm x", "git rm x", "npm rm x"],
    "prisma db push": [
        "npx prisma db pull",
        "pnpm add prisma",
        "npx echo prisma db push",
        "npx -p prisma db push",
    ],
    "npx tsc": ["pnpm exec tsc", "tsc"],
    "alembic downgrade": ["uv run alembic upgrade head", "uv add alembic", "uv run --with alembic downgrade"],
    "terraform apply": ["terraform -chdir=apply plan", "terraform plan -out apply"],
    "make deploy": ["make deploy-docs", "make STEP=deploy test", "make -C deploy"],
    "docker compose down -v": [
        "docker compose down",
        "docker compose -p down up -v",
        "docker run -v a:b down",
    ],
    "docker-compose up": ["docker compose up"],
    "python manage.py flush": ["python manage.py help flush", "python other.py flush"],
    "tool wipe --env prod": ["tool wipe --env=dev", "tool --verbose help wipe --env prod"],
    "git push origin main": ["git push origin topic"],
    "rm -rf": ["rm -r x", "rm -f x", "rm -- -rf"],
    "rm -rf /": ["rm -rf /tmp/x"],
    "find -delete": ["find . -depth -type l"],
    "cat .env": ["cat .env.example"],
    "/usr/bin/python": [".venv/bin/python"],
    "pytest": ["uv run pytest"],
    "python -m pytest": ["python -m pip install pytest"],
    "kubectl delete -n prod": ["kubectl delete pod x -n dev"],
}
POWERSHELL = [
    ("GIT.EXE Tag v1", True),
    (r"& 'C:\Program Files\Git\bin\git.exe' tag", True),
    ("$tags = git tag", True),
    ("if ($ok) { git tag }", True),
    ("1..2 | ForEach-Object {git tag $_}", True),
    ("git `\n tag", True),
    ("Invoke-Expression 'git tag'", True),
    ('cmd /c "git tag"', True),
    ("Start-Process git -ArgumentList 'tag v1'", True),
    ('Write-Host "C:\\"; git tag', True),
    ("Write-Host 'git tag'", False),
    ("Write-Host 'it''s; git tag'", False),
    ('Write-Host "a`"; git tag"', False),
    ("<#\ngit tag\n#>", False),
    ("$text = @'\nit's\ngit tag\n'@", False),
    ("$text = 'git tag'", False),
    ("Get-Help git tag", False),
]


def breaks(rule, script, powershell=False):
    commands = commands_in(script, powershell=powershell)
    words = words_of_command(rule)
    named = [command for command in commands if is_named(words, command)]
    assert all(key_of_rule(words) in keys_of(command) for command in named)
    return bool(named)


def changed(script, powershell=False):
    commands = commands_in(script, powershell=powershell)
    finders = (written_by, replaced_by, removed_by)
    return {name.replace(os.sep, "/") for c in commands for find in finders for name in find(c)}


@pytest.mark.parametrize(
    ("rule", "script", "is_denied"),
    [(rule, s, table is DENIED) for table in (DENIED, PASSED) for rule in table for s in table[rule]],
)
def test_a_shell_command(rule, script, is_denied):
    assert find_flaw("run", rule) is None
    assert breaks(rule, script) == is_denied


def test_at_least_half_of_the_table_must_pass():
    assert sum(map(len, PASSED.values())) >= sum(map(len, DENIED.values())) >= 100


@pytest.mark.parametrize(("script", "is_denied"), POWERSHELL)
def test_a_powershell_command(script, is_denied):
    assert breaks("git tag", script, powershell=True) == is_denied


@pytest.mark.parametrize(
    ("script", "powershell", "files"),
    [
        ("rm -f a b", False, {"a", "b"}),
        ("git rm -q a; git rm --cached b", False, {"a"}),
        ("git -C sub rm a", False, {"sub/a"}),
        ("cp -r a b", False, {"b", "b/a"}),
        ("cp -t b x/a", False, {"b", "b/a"}),
        ("mv a b", False, {"a", "b", "b/a"}),
        ("dd if=a of=b; touch c", False, {"b", "c"}),
        ("truncate -s 0 a; touch -r b c", False, {"a", "c"}),
        ("(cd x; rm a); rm b", False, {"x/a", "b"}),
        ("cd x && sh -c 'echo > a'", False, {"x/a"}),
        ("cat a; rm $NAME; cd $THERE; rm b", False, set()),
        ("Remove-Item -Recurse -Force a, b", True, {"a", "b"}),
        ("Copy-Item -Destination b -Path a", True, {"b", "b/a"}),
    ],
)
def test_which_files_a_command_changes(script, powershell, files):
    assert changed(script, powershell) == files


def written(script, powershell):
    return [name for command in commands_in(script, powershell=powershell) for name in written_by(command)]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("echo x > a.py", ["a.py"]),
        ("echo x>>'a b.py' 2>&1", ["a b.py"]),
        ("make &> build.log; ls", ["build.log"]),
        ("cat > a.py <<'EOF'\nif a > b: pass\nEOF\necho done", ["a.py"]),
        ("echo x | sudo tee -a a.py b.py", ["a.py", "b.py"]),
        ("sed -i.bak 's/a/b/' a.py", ["a.py"]),
        ("sed -e 's/a>/b/' -i '' a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("cd src && echo x > a.py", [os.path.join("src", "a.py")]),
        ("grep -r '>' . | sed -n 1p 2>&1 >&2", []),
        ('git commit -m "a > b" # c > d', []),
        ('git commit -m "$(cat <<\'EOF\'\nit\'s "a" > b\nEOF\n)"', []),
        ("[[ a > b ]] && echo $((2 > 1)) < in.txt", []),
        ("diff <(ls) >(cat); echo x > $TMPDIR/a; echo \\> tee", []),
    ],
)
def test_which_files_a_shell_command_writes(command, files):
    assert written(command, powershell=False) == files


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (r"Set-Content -Value 'x' -Path src\a.py", [r"src\a.py"]),
        ("'x' | out-file -Encoding utf8 -Append a.py", ["a.py"]),
        ("Get-Content a.py 2>$null; dir > NUL", []),
    ],
)
def test_which_files_powershell_writes(command, files):
    assert written(command, powershell=True) == files


PIECES = [*"'\"`\\$(){}<>|&;#=@~,-*\0\n\n   ", "<<", "$(", "[[ ", " ]]", "@'\n", "-c ", "-t ", "--", "/"]
PIECES += [f"{word} " for word in ("git", "sh", "sudo", "cd", "mv", "sed -i", "eval", "find -exec", "pwsh")]
PIECES += ["npx ", "pnpm ", "python -m ", "git commit ", "-nm"]
SCRIPTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(SCRIPTS, SCRIPTS, st.booleans())
def test_nothing_raises_and_a_leading_command_is_always_seen(rule, script, powershell):
    changed(script, powershell)
    if find_flaw("run", rule) is None:
        breaks(rule, script, powershell)
    assert breaks("git tag", f"git tag; {script}", powershell)


@pytest.mark.parametrize("piece", ["$(", "sudo ", "eval ", "cd a;", "<<a ", "[[ ", "((", "sh -c "])
def test_the_words_made_of_a_long_script_grow_only_as_it_does(piece):
    commands = commands_in(piece * 5000, powershell=False)
    assert sum(len(command.words) for command in commands) <= 10 * 5000
    assert all(len(command.folder) < 5000 for command in commands)
