"""This is what is known of common programs: their synonyms, their options, and which of them run others.

It is only data. A wrong line denies a command that should pass, so it holds only what is certain.
"""

# ruff: noqa: SIM905

SYNONYMS = {
    "pip3": "pip",
    "python3": "python",
    "py": "python",
    "pnpx": "pnpm dlx",
    "docker-compose": "docker compose",
    "npm i": "npm install",
    "npm add": "npm install",
    "npm clean-install": "npm ci",
    "npm remove": "npm uninstall",
    "npm rm": "npm uninstall",
    "npm un": "npm uninstall",
    "npm r": "npm uninstall",
    "npm up": "npm update",
    "npm upgrade": "npm update",
    "npm x": "npm exec",
    "npm run-script": "npm run",
    "npm start": "npm run start",
    "npm test": "npm run test",
    "npm t": "npm run test",
    "pnpm i": "pnpm install",
    "pnpm rm": "pnpm remove",
    "pnpm un": "pnpm remove",
    "pnpm uninstall": "pnpm remove",
    "pnpm up": "pnpm update",
    "pnpm upgrade": "pnpm update",
    "pnpm run-script": "pnpm run",
    "pnpm t": "pnpm run test",
    "bun i": "bun install",
    "bun a": "bun add",
    "bun rm": "bun remove",
    "cargo b": "cargo build",
    "cargo c": "cargo check",
    "cargo r": "cargo run",
    "cargo t": "cargo test",
    "helm delete": "helm uninstall",
    "git stage": "git add",
}
"""The usual spelling of each command that has several."""

OPTIONS = {
    "git": "-C=, -c=, --git-dir=, --work-tree=",
    "git add": "--all -A, --force -f, --update -u, --patch -p",
    "git branch": "--delete -d, --force -f, --move -m",
    "git checkout": "--force -f, -b=, -B=",
    "git clean": "--force -f, --dry-run -n, --exclude -e=",
    "git commit": "--no-verify -n, --all -a, --message -m=, --file -F=, -C=, -c=, -u?, -S?",
    "git push": "--force -f, --delete -d, --dry-run -n, --set-upstream -u, --push-option -o=",
    "git rebase": "--interactive -i, --exec -x=, --strategy-option -X=",
    "git stash": "--include-untracked -u, --all -a, --message -m=",
    "git tag": "--delete -d, --force -f, --message -m=",
    "rm": "--recursive -r -R, --force -f",
    "make": "--directory -C=, --file -f=",
    "npm": "--global -g, --force -f, --save-dev -D, --workspace -w=, --prefix -C=",
    "pnpm": "--global -g, --save-dev -D, --filter -F=, --dir -C=, --recursive -r, --workspace-root -w",
    "yarn": "--cwd=",
    "bun": "--cwd=, --filter=",
    "npx": "--package -p=, --yes -y",
    "bunx": "--package -p=",
    "python": "-X=, -W=, -c=",
    "pip install": "--upgrade -U, --editable -e=, --requirement -r=",
    "uv": "--directory=, --project=",
    "uv run": "--with=, --python -p=, --group=, --extra=, --package=, --env-file=",
    "uvx": "--with=, --python -p=, --from=",
    "docker": "--context=, --host -H=",
    "docker compose": "--file -f=, --project-name -p=, --profile=, --env-file=",
    "docker compose down": "--volumes -v",
    "docker compose logs": "--follow -f",
    "docker compose rm": "--force -f",
    "docker compose up": "--detach -d",
    "kubectl": "--namespace -n=, --context=, --all-namespaces -A",
    "gh": "--repo -R=",
}
"""A command's options, which hold for its subcommands too. Commas divide them, and each has its usual
spelling first. With `=` it takes a value, and with `?` it takes one only in the same word."""

ONLY_LOOKING = {
    "git stash": "list show",
    "git worktree": "list",
    "git remote": "show get-url",
    "git submodule": "status summary",
    "git notes": "list show",
    "docker compose": "ps logs ls images top",
}
"""These subcommands change nothing, so a rule against the command alone does not mean them."""

RUNNERS = ("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x")
"""These run the command that follows them."""
ENVIRONMENT_RUNNERS = (
    "python -m",
    "uv run",
    "uvx",
    "pipx run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "bundle exec",
)
"""So do these, but in the project's environment. That is often the very point of forbidding a program."""

_PACKAGE_COMMANDS = """add audit bin cache config create dedupe dlx exec help info init install link list ls
    outdated pack patch publish rebuild remove run unlink update upgrade version why"""
OWN_SUBCOMMANDS = {
    "pnpm": f"{_PACKAGE_COMMANDS} deploy env fetch import prune root setup store view",
    "yarn": f"{_PACKAGE_COMMANDS} check global node npm set up workspace workspaces",
    "bun": f"{_PACKAGE_COMMANDS} build pm repl test x",
}
"""These programs take any other word for a script or a program to run."""

UNORDERED = ("make", "gradle", "gradlew", "mvn", "mvnw", "rake", "rm")
"""These take several targets, in any order."""

SWITCHES = "-q -s -v -y --debug --dry-run --force --help --json --quiet --silent --verbose --yes".split()
"""In any program, these take no value."""
SUBCOMMANDS = "add describe diff exec get grep help info install list log logs run search show view".split()
"""In any program, these are subcommands, and not the value of an option."""
