# The elementwise operators.
