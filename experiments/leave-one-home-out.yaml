# Leave one home out, over excerpts of UK-DALE 1 and 5, REFIT 2 and IDEAL 175. From a clone:
#   for home in homes/ukdale_house1_60s homes/ukdale_house5_60s refit_house2_five_30s homes/ideal_house175_60s
#   do nilmtk-mc convert csv DATA/$home.csv.gz results/${home#*/}.h5 --timezone Europe/London; done
#   nilmtk-mc run experiments/leave-one-home-out.yaml -o results/leave-one-home-out
sample_rate: 60
appliances: [kettle, microwave, fridge, dish washer, washing machine]
methods: {CRF: {}, CO: {}}
seeds: 3
folds: buildings
train:
  datasets:
    UK-DALE 1:
      path: ../results/ukdale_house1_60s.h5
      buildings: {1: {start_time: 2014-04-01, end_time: 2014-07-01}}
    UK-DALE 5:
      path: ../results/ukdale_house5_60s.h5
      buildings: {1: }
    REFIT 2:
      path: ../results/refit_house2_five_30s.h5
      buildings: {1: }
    IDEAL 175:
      path: ../results/ideal_house175_60s.h5
      buildings: {1: }
test:
  metrics: [mae, f1, sae, run_precision, run_recall]
