# /// script
# requires-python = ">=3.11"
# dependencies = ["maturin==1.16.0", "ziglang==0.17.1; sys_platform == 'linux'"]
# ///
"""Builds this platform's wheel, npm packages and archive, all around one binary, into target/dist."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
NAME, VERSION = CRATE["name"], CRATE["version"]
IS_WINDOWS = os.name == "nt"
BINARY = f"{NAME}.exe" if IS_WINDOWS else NAME
# Each Rust target, as Node.js names its system and processor.
PLATFORMS = {
    "aarch64-apple-darwin": "darwin-arm64",
    "x86_64-apple-darwin": "darwin-x64",
    "aarch64-unknown-linux-gnu": "linux-arm64",
    "x86_64-unknown-linux-gnu": "linux-x64",
    "aarch64-pc-windows-msvc": "win32-arm64",
    "x86_64-pc-windows-msvc": "win32-x64",
}


def find(program: str) -> str:
    return shutil.which(program) or sys.exit(f"building the packages needs `{program}`, which is not on PATH")


def build_wheel(target: str, dev: bool, out: Path) -> Path:
    command = [sys.executable, "-m", "maturin", "build", "--locked", "--out", str(out)]
    env = dict(os.environ)
    if dev:
        command += ["--profile", "dev", "--compatibility", "linux", "--compression-method", "stored"]
    elif "linux" in target:
        # Zig links against glibc 2.17, and maturin fails if a symbol is newer.
        command += ["--release", "--zig", "--compatibility", "manylinux2014", "--auditwheel", "check"]
    else:
        command += ["--release"]
        if IS_WINDOWS:  # Or it would need the Visual C++ runtime.
            env["RUSTFLAGS"] = f"{env.get('RUSTFLAGS', '')} -C target-feature=+crt-static"
    subprocess.run(command, cwd=HERE, env=env, check=True)
    [wheel] = out.glob("*.whl")
    return wheel


def extract_binary(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        [member] = (name for name in archive.namelist() if name.endswith(f".data/scripts/{BINARY}"))
        binary = Path(archive.extract(member, folder))
    binary.chmod(0o755)
    return binary


def pack_npm(manifest: dict[str, object], files: list[Path], out: Path) -> None:
    """The packages have no install script: npm picks a platform's by its `os` and `cpu`."""
    manifest = manifest | {"version": VERSION, "license": CRATE["license"]}
    if "repository" in CRATE:
        manifest["repository"] = {"type": "git", "url": f"git+{CRATE['repository']}.git"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        for file in [*files, ROOT / "LICENSE"]:
            shutil.copy(file, folder)
        subprocess.run([find("npm"), "pack", "--loglevel=warn", "--pack-destination", out], cwd=folder, check=True)


def pack_npm_binary(platform: str, binary: Path, out: Path) -> None:
    system, processor = platform.split("-")
    manifest: dict[str, object] = {
        "name": f"@{NAME}/{platform}",
        "description": f"The {platform} binary of {NAME}",
        "os": [system],
        "cpu": [processor],
        "preferUnplugged": True,  # Yarn cannot run a binary from inside its zip files.
    }
    if system == "linux":
        manifest["libc"] = ["glibc"]
    pack_npm(manifest, [binary], out)


def pack_npm_launcher(out: Path) -> None:
    manifest = {
        "name": NAME,
        "description": CRATE["description"],
        "keywords": CRATE["keywords"],
        "bin": {NAME: "launcher.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"@{NAME}/{platform}": VERSION for platform in PLATFORMS.values()},
    }
    pack_npm(manifest, [HERE / "npm/launcher.js", ROOT / "README.md"], out)


def pack_archive(target: str, binary: Path, out: Path) -> None:
    """`cargo binstall` looks for an archive of this name, and for a folder of that name in it."""
    name = f"{NAME}-v{VERSION}-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        folder, env = Path(scratch, name), os.environ | {"HOME": scratch}
        (folder / "completions").mkdir(parents=True)
        for file in (binary, ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "LICENSE"):
            shutil.copy(file, folder)
        subprocess.run([binary, "man", folder / "man"], env=env, check=True, stdout=subprocess.DEVNULL)
        for shell in ("bash", "fish", "powershell", "zsh"):
            script = subprocess.check_output([binary, "completions", shell], env=env)
            (folder / f"completions/{NAME}.{shell}").write_bytes(script)
        print(Path(shutil.make_archive(str(out / name), "zip" if IS_WINDOWS else "gztar", scratch, name)).name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="package the dev profile's build, to test the packaging")
    options = parser.parse_args()
    find("npm")  # Before the long build.
    target = subprocess.check_output([find("rustc"), "--print", "host-tuple"], text=True).strip()
    if target not in PLATFORMS:
        sys.exit(f"there are no packages for {target}, only for {', '.join(PLATFORMS)}")

    dist = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "dist").resolve()
    shutil.rmtree(dist, ignore_errors=True)
    for kind in ("pypi", "npm", "archives"):
        (dist / kind).mkdir(parents=True)
    wheel = build_wheel(target, options.dev, dist / "pypi")
    with tempfile.TemporaryDirectory() as scratch:
        binary = extract_binary(wheel, Path(scratch))
        pack_npm_binary(PLATFORMS[target], binary, dist / "npm")
        pack_npm_launcher(dist / "npm")
        pack_archive(target, binary, dist / "archives")


if __name__ == "__main__":
    main()
