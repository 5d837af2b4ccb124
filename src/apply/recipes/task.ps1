$action = New-ScheduledTaskAction -Execute conhost.exe -Argument '--headless COMMAND'
$trigger = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Hours 1)
$settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -StartWhenAvailable
Register-ScheduledTask -TaskName mcp-usage -Action $action -Trigger $trigger -Settings $settings
