"""Who may read a document, and which rules does it bring along from where it came?"""
