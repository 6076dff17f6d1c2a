"""From bytes, a workbook or a DataFrame to typed columns."""
