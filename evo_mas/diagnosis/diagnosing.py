from evo_mas.runs.diagnose import adiagnose, diagnose

__all__ = ["adiagnose", "diagnose"]
