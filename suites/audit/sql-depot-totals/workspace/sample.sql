INSERT INTO depots VALUES (1, 'North'), (2, 'Harbour'), (3, 'Airport'), (4, 'Quarry');
INSERT INTO shipments VALUES
  (1, 1, 400, 'delivered'),
  (2, 1, 250, 'booked'),
  (3, 2, 900, 'cancelled'),
  (4, 2, 120, 'delivered'),
  (5, 3, 700, 'delivered');
