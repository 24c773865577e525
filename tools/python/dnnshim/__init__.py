"""Says where the wheel put dnnshim. Importing it loads no library."""

from pathlib import Path

PREFIX = Path(__file__).resolve().parent
LIBRARY = PREFIX / "lib" / "libcudnn.so.9"
