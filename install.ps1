<#
.SYNOPSIS
Installs auto-handoff on Windows, from the unpacked release archive that holds this script.

.DESCRIPTION
Registers the plugin with Claude Code, puts `handoff` in ~\.local\bin and sets up the status line.
Run it again to update. `handoff uninstall` undoes it.
#>
[CmdletBinding()]
param()
$ErrorActionPreference = 'Stop'

[string] $program = Join-Path $PSScriptRoot 'bin/handoff.exe'
if (-not (Test-Path -LiteralPath $program)) {
    throw "There is no $program. Unpack the release archive for Windows, and run the install.ps1 in it."
}
if (-not (Get-Command claude -ErrorAction SilentlyContinue)) {
    throw 'claude is not on PATH. Install Claude Code and run this again.'
}
& $program install
exit $LASTEXITCODE
