"""Java programs. Each folder of java/ has a pom.xml that names the jars, and perhaps a helper to compile."""

import hashlib
import os
from pathlib import Path

from components.process import ROOT, cache_entry, run


def classpath(name: str) -> str:
    """Fetches and compiles java/NAME, unless that was done for the same sources."""
    folder = ROOT / "interop" / "java" / name
    pom, sources = folder / "pom.xml", sorted(folder.glob("*.java"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [pom, *sources])).hexdigest()[:12]
    with cache_entry(f"{name}-{digest}") as built:
        listing, done = built / "jars", built / "done"
        if not done.exists() or not all(Path(jar).exists() for jar in listing.read_text().split(os.pathsep)):
            built.mkdir(exist_ok=True)
            run(["mvn", "-B", "-q", "-f", pom, "dependency:build-classpath", f"-Dmdep.outputFile={listing}"])
            if sources:
                strict = ["-Xlint:all,-path", "-Werror", "-proc:none"]
                run(["javac", *strict, "-cp", listing.read_text(), "-d", built, *sources])
            done.touch()
        return os.pathsep.join([str(built), listing.read_text()])


def command(name: str, *arguments: str | Path) -> list[str | Path]:
    """The command for a JVM with java/NAME's jars. Its options and main class are among the arguments."""
    places = os.pathsep.join([".", classpath(name)])  # Hadoop's programs look for their settings on the class path
    return ["java", "-Dfile.encoding=UTF-8", "-XX:+UseSerialGC", "-Xmx1g", "-cp", places, *arguments]
