from fewlux.io.tables import TABLES, read_table

__all__ = ["TABLES", "read_table"]
