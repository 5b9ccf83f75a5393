"""The one rendering in HTML, which the viewer serves and a report holds."""
