"""What the commands of Quoin's Python packages share. It knows no host.

Each wheel holds a copy as its subpackage `command`, so imports in here are relative.
"""
