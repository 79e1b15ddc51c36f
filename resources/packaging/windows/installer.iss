; Inno Setup 6.3 or later. package.py defines Version, Bundle and Icon.

[Setup]
AppId=Understudy
AppName=Understudy
AppVersion={#Version}
VersionInfoVersion={#Version}
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=commandline
DefaultDirName={autopf}\Understudy
DisableProgramGroupPage=yes
ChangesAssociations=yes
SetupIconFile={#Icon}
UninstallDisplayIcon={app}\understudy.exe
UninstallDisplayName=Understudy
SolidCompression=yes
WizardStyle=modern

[Tasks]
Name: "desktopicon"; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
; Libraries left by an earlier version would be loaded among the new ones.
Type: filesandordirs; Name: "{app}\_internal"; Check: FileExists(ExpandConstant('{app}\understudy.exe'))

[Files]
Source: "{#Bundle}\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs

[Icons]
Name: "{autoprograms}\Understudy"; Filename: "{app}\understudy.exe"
Name: "{autodesktop}\Understudy"; Filename: "{app}\understudy.exe"; Tasks: desktopicon

[Registry]
; A model opens in Understudy. A text file only gains an entry under "Open with".
Root: HKA; Subkey: "Software\Classes\.understudy"; ValueType: string; ValueData: "Understudy.Model"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Understudy.Model"; ValueType: string; ValueData: "Understudy model"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Understudy.Model\DefaultIcon"; ValueType: string; ValueData: "{app}\understudy.exe,0"
Root: HKA; Subkey: "Software\Classes\Understudy.Model\shell\open\command"; ValueType: string; ValueData: """{app}\understudy.exe"" ""%1"""
Root: HKA; Subkey: "Software\Classes\.txt\OpenWithProgids"; ValueType: string; ValueName: "Understudy.Text"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.md\OpenWithProgids"; ValueType: string; ValueName: "Understudy.Text"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Understudy.Text"; ValueType: string; ValueData: "Text document"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Understudy.Text\shell\open\command"; ValueType: string; ValueData: """{app}\understudy.exe"" ""%1"""

[Run]
Filename: "{app}\understudy.exe"; Description: "{cm:LaunchProgram,Understudy}"; Flags: nowait postinstall skipifsilent
