"""Names that exist only because programs written for DALI use them.

The public modules that hold nothing else, such as `plugin_manager`, take theirs from here.
"""
