<VMAF version="3.2.0">
  <params qualityWidth="256" qualityHeight="192" />
  <fyi fps="13.89" />
  <frames>
    <frame frameNum="0" integer_adm2="0.917968" integer_aim="0.038821" integer_adm3="0.939574" integer_adm_scale0="0.829038" integer_adm_scale1="0.896933" integer_adm_scale2="0.909805" integer_adm_scale3="0.976587" VMAF_integer_feature_motion_sad_score="0.000000" integer_vif_scale0="0.563795" integer_vif_scale1="0.871708" integer_vif_scale2="0.909427" integer_vif_scale3="0.949328" integer_adm2_egl_1="0.912511" integer_aim_egl_1="0.039200" integer_adm3_egl_1="0.936655" integer_adm_scale0_egl_1="0.819201" integer_adm_scale1_egl_1="0.890946" integer_adm_scale2_egl_1="0.907333" integer_adm_scale3_egl_1="0.970299" integer_vif_scale0_egl_1="0.560608" integer_vif_scale1_egl_1="0.866082" integer_vif_scale2_egl_1="0.903449" integer_vif_scale3_egl_1="0.941226" psnr_y="31.089088" psnr_cb="38.045793" psnr_cr="38.171782" ciede2000="36.574926" float_ssim="13.940895" float_ms_ssim="18.948034" psnr_hvs_y="33.143209" psnr_hvs_cb="39.345846" psnr_hvs_cr="38.593766" psnr_hvs="33.836366" cambi="0.010781" integer_motion2="0.000000" integer_motion3="10.838194" vmaf="72.102758" vmaf_neg="70.125513" />
    <frame frameNum="1" integer_adm2="0.916368" integer_aim="0.022857" integer_adm3="0.946756" integer_adm_scale0="0.826198" integer_adm_scale1="0.895581" integer_adm_scale2="0.914302" integer_adm_scale3="0.966396" VMAF_integer_feature_motion_sad_score="10.838194" integer_vif_scale0="0.549826" integer_vif_scale1="0.883419" integer_vif_scale2="0.924818" integer_vif_scale3="0.946186" integer_adm2_egl_1="0.910543" integer_aim_egl_1="0.023158" integer_adm3_egl_1="0.943692" integer_adm_scale0_egl_1="0.813912" integer_adm_scale1_egl_1="0.891329" integer_adm_scale2_egl_1="0.908993" integer_adm_scale3_egl_1="0.961453" integer_vif_scale0_egl_1="0.547001" integer_vif_scale1_egl_1="0.879035" integer_vif_scale2_egl_1="0.919950" integer_vif_scale3_egl_1="0.940399" psnr_y="31.154686" psnr_cb="39.488888" psnr_cr="39.542269" ciede2000="37.496141" float_ssim="13.447202" float_ms_ssim="19.957770" psnr_hvs_y="33.285375" psnr_hvs_cb="40.560510" psnr_hvs_cr="40.523792" psnr_hvs="34.054932" cambi="0.000608" integer_motion2="10.838194" integer_motion3="10.838194" vmaf="84.532329" vmaf_neg="82.659685" />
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
    <metric name="integer_adm2_egl_1" min="0.910543" max="0.912511" mean="0.911527" harmonic_mean="0.911526" />
    <metric name="integer_aim_egl_1" min="0.023158" max="0.039200" mean="0.031179" harmonic_mean="0.031117" />
    <metric name="integer_adm3_egl_1" min="0.936655" max="0.943692" mean="0.940174" harmonic_mean="0.940167" />
    <metric name="integer_adm_scale0_egl_1" min="0.813912" max="0.819201" mean="0.816556" harmonic_mean="0.816553" />
    <metric name="integer_adm_scale1_egl_1" min="0.890946" max="0.891329" mean="0.891137" harmonic_mean="0.891137" />
    <metric name="integer_adm_scale2_egl_1" min="0.907333" max="0.908993" mean="0.908163" harmonic_mean="0.908163" />
    <metric name="integer_adm_scale3_egl_1" min="0.961453" max="0.970299" mean="0.965876" harmonic_mean="0.965866" />
    <metric name="integer_vif_scale0_egl_1" min="0.547001" max="0.560608" mean="0.553804" harmonic_mean="0.553775" />
    <metric name="integer_vif_scale1_egl_1" min="0.866082" max="0.879035" mean="0.872558" harmonic_mean="0.872536" />
    <metric name="integer_vif_scale2_egl_1" min="0.903449" max="0.919950" mean="0.911700" harmonic_mean="0.911664" />
    <metric name="integer_vif_scale3_egl_1" min="0.940399" max="0.941226" mean="0.940812" harmonic_mean="0.940812" />
    <metric name="psnr_y" min="31.089088" max="31.154686" mean="31.121887" harmonic_mean="31.121853" />
    <metric name="psnr_cb" min="38.045793" max="39.488888" mean="38.767341" harmonic_mean="38.754249" />
    <metric name="psnr_cr" min="38.171782" max="39.542269" mean="38.857025" harmonic_mean="38.845244" />
    <metric name="ciede2000" min="36.574926" max="37.496141" mean="37.035534" harmonic_mean="37.029956" />
    <metric name="float_ssim" min="13.447202" max="13.940895" mean="13.694049" harmonic_mean="13.689902" />
    <metric name="float_ms_ssim" min="18.948034" max="19.957770" mean="19.452902" harmonic_mean="19.440440" />
    <metric name="psnr_hvs_y" min="33.143209" max="33.285375" mean="33.214292" harmonic_mean="33.214144" />
    <metric name="psnr_hvs_cb" min="39.345846" max="40.560510" mean="39.953178" harmonic_mean="39.944171" />
    <metric name="psnr_hvs_cr" min="38.593766" max="40.523792" mean="39.558779" harmonic_mean="39.535818" />
    <metric name="psnr_hvs" min="33.836366" max="34.054932" mean="33.945649" harmonic_mean="33.945307" />
    <metric name="cambi" min="0.000608" max="0.010781" mean="0.005694" harmonic_mean="0.005668" />
    <metric name="integer_motion2" min="0.000000" max="10.838194" mean="5.419097" harmonic_mean="0.844215" />
    <metric name="integer_motion3" min="10.838194" max="10.838194" mean="10.838194" harmonic_mean="10.838194" />
    <metric name="vmaf" min="72.102758" max="84.532329" mean="78.317544" harmonic_mean="77.830595" />
    <metric name="vmaf_neg" min="70.125513" max="82.659685" mean="76.392599" harmonic_mean="75.885104" />
  </pooled_metrics>
  <aggregate_metrics apsnr_y="31.121763" apsnr_cb="38.707675" apsnr_cr="38.803188" />
</VMAF>
