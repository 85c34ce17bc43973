"""What are the sentences, the search terms and the language of this text?"""
