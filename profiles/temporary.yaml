# To replace a file in one step, a program writes a temporary file beside it and renames that.
# Beside a file that is granted by name or by glob, these names may be made for the purpose. So may
# one that `mkstemp` makes, and the granted name with a number after it. Whatever is left of them
# when the run ends is removed, and reported.
- "*.tmp"
- "*.temp"
- .tmp*           # Rust's tempfile
- "*.new"
- "*.part"        # downloads
- "*.lock"        # git's way
- "*.swp"         # editors
- "*~"
