"""A stand-in for desktop Slicer: real MRML from slicer-core, and real Qt under PythonQt's rules.

It offers only names that Slicer, CTK and PythonQt are known to have. Check a name in their source before adding it:
a Qt class or method to `qt_names`, a widget to `ctk_widgets` or `mrml_widgets`, anything else to `application`.
"""
