<VMAF version="3.2.0">
  <params qualityWidth="256" qualityHeight="192" />
  <fyi fps="116.32" />
  <frames>
    <frame frameNum="0" integer_adm2="0.917968" integer_aim="0.038821" integer_adm3="0.939574" integer_adm_scale0="0.829038" integer_adm_scale1="0.896933" integer_adm_scale2="0.909805" integer_adm_scale3="0.976587" VMAF_integer_feature_motion_sad_score="0.000000" integer_vif_scale0="0.563795" integer_vif_scale1="0.871708" integer_vif_scale2="0.909427" integer_vif_scale3="0.949328" integer_motion2="0.000000" integer_motion3="10.838194" vmaf="72.102758" />
    <frame frameNum="1" integer_adm2="0.916368" integer_aim="0.022857" integer_adm3="0.946756" integer_adm_scale0="0.826198" integer_adm_scale1="0.895581" integer_adm_scale2="0.914302" integer_adm_scale3="0.966396" VMAF_integer_feature_motion_sad_score="10.838194" integer_vif_scale0="0.549826" integer_vif_scale1="0.883419" integer_vif_scale2="0.924818" integer_vif_scale3="0.946186" integer_motion2="10.838194" integer_motion3="10.838194" vmaf="84.532329" />
  </frames>
  <pooled_metrics>
    <metric name="integer_adm2" min="0.916368" max="0.917968" mean="0.917168" harmonic_mean="0.917168" />
    <metric name="integer_aim" min="0.022857" max="0.038821" mean="0.030839" harmonic_mean="0.030777" />
    <metric name="integer_adm3" min="0.939574" max="0.946756" mean="0.943165" harmonic_mean="0.943158" />
    <metric name="integer_adm_scale0" min="0.826198" max="0.829038" mean="0.827618" harmonic_mean="0.827617" />
    <metric name="integer_adm_scale1" min="0.895581" max="0.896933" mean="0.896257" harmonic_mean="0.896256" />
    <metric name="integer_adm_scale2" min="0.909805" max="0.914302" mean="0.912053" harmonic_mean="0.912051" />
    <metric name="integer_adm_scale3" min="0.966396" max="0.976587" mean="0.971492" harmonic_mean="0.971478" />
    <metric name="VMAF_integer_feature_motion_sad_score" min="0.000000" max="10.838194" mean="5.419097" harmonic_mean="0.844215" />
    <metric name="integer_vif_scale0" min="0.549826" max="0.563795" mean="0.556810" harmonic_mean="0.556779" />
    <metric name="integer_vif_scale1" min="0.871708" max="0.883419" mean="0.877563" harmonic_mean="0.877545" />
    <metric name="integer_vif_scale2" min="0.909427" max="0.924818" mean="0.917122" harmonic_mean="0.917091" />
    <metric name="integer_vif_scale3" min="0.946186" max="0.949328" mean="0.947757" harmonic_mean="0.947755" />
    <metric name="integer_motion2" min="0.000000" max="10.838194" mean="5.419097" harmonic_mean="0.844215" />
    <metric name="integer_motion3" min="10.838194" max="10.838194" mean="10.838194" harmonic_mean="10.838194" />
    <metric name="vmaf" min="72.102758" max="84.532329" mean="78.317544" harmonic_mean="77.830595" />
  </pooled_metrics>
  <aggregate_metrics />
</VMAF>
