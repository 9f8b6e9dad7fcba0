"""Files with several occasions for each person: from wide to long, and from long to people."""
