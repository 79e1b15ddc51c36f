"""What Explorer and the Task Manager show about the program."""

from PyInstaller.utils.win32 import versioninfo as resource

from engine import __version__

_ENGLISH, _UNICODE = 0x0409, 0x04B0


def version_resource(file_name: str) -> resource.VSVersionInfo:
    numbers = (*map(int, __version__.split(".")[:3]), 0)
    facts = {
        "FileDescription": "Understudy",
        "FileVersion": __version__,
        "OriginalFilename": file_name,
        "ProductName": "Understudy",
        "ProductVersion": __version__,
    }
    strings = [resource.StringStruct(*fact) for fact in facts.items()]
    return resource.VSVersionInfo(
        resource.FixedFileInfo(filevers=numbers, prodvers=numbers),
        [
            resource.StringFileInfo(
                [resource.StringTable(f"{_ENGLISH:04X}{_UNICODE:04X}", strings)]
            ),
            resource.VarFileInfo([resource.VarStruct("Translation", [_ENGLISH, _UNICODE])]),
        ],
    )
