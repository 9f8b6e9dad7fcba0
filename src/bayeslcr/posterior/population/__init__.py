"""What a survey's design does to intervals and to the selection of predictors."""
