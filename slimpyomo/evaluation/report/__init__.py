"""One HTML file with the card, a calculator, the certificate and the evidence."""
