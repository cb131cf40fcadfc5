# Start memwatchd for the plugin on Windows. `launch` does the same elsewhere, and describes the actions.
param([string]$Action)

$root = $env:CLAUDE_PLUGIN_ROOT
$data = $env:CLAUDE_PLUGIN_DATA
$start = if ($env:CLAUDE_PROJECT_DIR) { $env:CLAUDE_PROJECT_DIR } else { $PWD.Path }
$onWindows = $env:OS -eq 'Windows_NT'
$scripts = if ($onWindows) { "$data/venv/Scripts" } else { "$data/venv/bin" }

function Test-Within($Folder, $Outer) {
    if (!$Outer) { return $false }
    $inner = [IO.Path]::GetFullPath("$Folder/")
    return $inner.StartsWith([IO.Path]::GetFullPath("$Outer/"), 'OrdinalIgnoreCase')
}

# A project may be anyone's clone, so nothing in it may be run, imported or read as a tool's settings.
function Exit-Project {
    $top = $start
    while ($top -and !(Test-Path -LiteralPath "$top/.git")) { $top = [IO.Path]::GetDirectoryName($top) }
    if (!$top -or (Test-Within $HOME $top)) { $top = $start }
    if (Test-Within $HOME $top) { $top = $null }
    $entries = $env:PATH.Split([IO.Path]::PathSeparator) + "$HOME/.local/bin"
    $kept = $entries | Where-Object { $_ -match '^([a-z]:)?[\\/]' -and !(Test-Within $_ $top) }
    $env:PATH = $kept -join [IO.Path]::PathSeparator
    $env:PYTHONPATH = $null
    $env:VIRTUAL_ENV = $null
    Set-Location -LiteralPath $HOME
    [Environment]::CurrentDirectory = $HOME
}

function Find-Application($Name) {
    Get-Command $Name -Type Application -ErrorAction Ignore | Select-Object -First 1 -ExpandProperty Source
}

function Find-Program {
    if ($installed = Find-Application memwatchd) { return $installed }
    if (Test-Path -LiteralPath "$data/installed") { return Find-Application "$scripts/memwatchd" }
}

function Write-Notice($Text) {
    $json = @{ systemMessage = $Text } | ConvertTo-Json -Compress
    # The console's code page is not UTF-8.
    [regex]::Replace($json, '[^ -~]', { param($found) '\u{0:x4}' -f [int][char]$found.Value })
}

function Get-Stamp {
    [IO.Path]::GetFullPath($root) + [IO.File]::ReadAllText("$root/memwatchd/__init__.py")
}

function Test-Current {
    (Test-Path -LiteralPath "$data/installed") -and [IO.File]::ReadAllText("$data/installed") -eq (Get-Stamp)
}

# Return the lock that an install holds, or nothing if another process has it.
function Request-Lock {
    $null = [IO.Directory]::CreateDirectory($data)
    try { [IO.File]::Open("$data/installing", 'OpenOrCreate', 'ReadWrite', 'None') } catch {}
}

function Start-Install {
    if ((Find-Application memwatchd) -or (Test-Current)) { return }
    $shell = (Get-Process -Id $PID).Path
    $arguments = "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File `"$PSCommandPath`" install"
    # It must share none of our streams, or the client would wait for it.
    $apart = @{ WindowStyle = 'Hidden' }
    if (!$onWindows) { $apart = @{ RedirectStandardOutput = '/dev/null'; RedirectStandardError = '/dev/zero' } }
    Start-Process $shell $arguments @apart
}

function Invoke-Step($Program) {
    & $Program @args 2>&1 | ForEach-Object { "$_" } | Add-Content -LiteralPath "$data/install.log"
    return $LASTEXITCODE -eq 0
}

function New-Environment {
    foreach ($python in 'py', 'python', 'python3' | ForEach-Object { Find-Application $_ }) {
        if (Invoke-Step $python -c 'import sys; sys.exit(sys.version_info < (3, 11))') {
            return Invoke-Step $python -m venv --clear "$data/venv"
        }
    }
    Add-Content -LiteralPath "$data/install.log" 'memwatchd needs uv, or Python 3.11 or later.'
    return $false
}

# An update keeps the environment, because git's merge driver and the login service name its Python.
function Install-Copy {
    $python = Find-Application "$scripts/python"
    if (Find-Application uv) {
        if (!$python -and !(Invoke-Step uv venv --allow-existing --no-project --python '>=3.11' "$data/venv")) {
            return $false
        }
        return Invoke-Step uv pip install --compile-bytecode --python "$data/venv" --reinstall-package memwatchd $root
    }
    if (!($python -and (Invoke-Step $python -m pip --version)) -and !(New-Environment)) { return $false }
    return Invoke-Step "$scripts/python" -m pip install $root
}

# Wait for any other install, and then see that the copy is up to date.
function Update-Copy {
    while (!($lock = Request-Lock)) { Start-Sleep 1 }
    if (!(Test-Current)) {
        Set-Content -LiteralPath "$data/install.log" ''
        if (Install-Copy) {
            [IO.File]::WriteAllText("$data/installed", (Get-Stamp))
            Remove-Item -LiteralPath "$data/failed" -ErrorAction Ignore
        } else {
            Copy-Item -LiteralPath "$data/install.log" "$data/failed"
        }
    }
    $lock.Close()
}

# Waiting for the install would hold the client up, and it does not soon retry a server that has failed.
function Start-EmptyServer {
    $server = @{ name = 'memwatchd'; version = '0' }
    while ($line = [Console]::In.ReadLine()) {
        $message = $line | ConvertFrom-Json
        $reply = switch ($message.method) {
            initialize { @{ result = @{ protocolVersion = '2025-06-18'; capabilities = @{}; serverInfo = $server } } }
            ping { @{ result = @{} } }
            default { @{ error = @{ code = -32601; message = 'memwatchd is being installed' } } }
        }
        if ($null -ne $message.id) {
            [Console]::Out.WriteLine(($reply + @{ jsonrpc = '2.0'; id = $message.id } | ConvertTo-Json -Compress))
        }
    }
}

# Codex and Copilot can install this plugin too, and set PLUGIN_ROOT. They need `memwatchd connect`.
if (!$root -or !$data -or $env:PLUGIN_ROOT -eq $root) { exit 0 }
Exit-Project
$program = Find-Program
# Cursor imports Claude Code's hooks. Once memwatchd is there, it ignores Cursor's events itself.
if ($Action -eq 'start' -and !$program -and [Console]::In.ReadToEnd().Contains('"cursor_version"')) { exit 0 }
if ($Action -eq 'install') {
    Update-Copy
} elseif ($Action -eq 'mcp') {
    if ($program) { & $program mcp --plugin $start } else { Start-EmptyServer }
} elseif ($program) {
    $output = & $program hook claude --plugin
    if ($LASTEXITCODE -eq 0) {
        $output
    } elseif ($Action -eq 'start') {
        Write-Notice "The memwatchd plugin is off, because $program is too old or broken. Upgrade or remove it."
    }
} elseif ($Action -eq 'start' -and (Test-Path -LiteralPath "$data/failed")) {
    Write-Notice "memwatchd could not be installed, and is trying again. $data/failed says why."
} elseif ($Action -eq 'start') {
    Write-Notice 'memwatchd is being installed in the background. It will work in the next conversation.'
}
if ($Action -eq 'start') { Start-Install }
exit 0
